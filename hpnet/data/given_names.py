"""Common given names, by which a column of people is told from one of places or estates."""

_NAMES = """
adam adriana agnieszka ahmed ahmet alberto alejandro alessandro alexander ali alice amanda amit ana
anders andrea andreas andrew andrzej angela anita ann anna anne anthony antonio antónio ayşe barbara
bernard björn brian bruno camille carla carlo carlos carmen carol catherine charles chiara chris
christian christine christopher claire claudia cristina daniel daniela david deborah diego dirk
donald elena elisabeth elizabeth els emily emma eric erik eva ewa fatima fatma fernando francesca
francesco francisco frank françois gary george giovanni giulia giuseppe hans helen helena hendrik
henk ingrid isabel isabelle jacques james jan jana jane jason javier jean jeffrey jennifer jens
jessica jiří joana joão johan johanna johannes john jonas jorge jose josef joseph josé juan julia
julie jürgen karen karin karl katarzyna kees kenneth kevin klaus krzysztof lars laura lena linda
lisa luc luca lucas lucia lucía luigi luis luís manuel marc marco margaret maria marie mario mark
marta martin mary maría matteo matthew mehmet michael michel michelle miguel mohamed mohammed monika
muhammad mustafa nancy nathalie nicolas nicole olga paola paolo patricia patrick paul paula paulo
pavel pedro per peter petr petra philippe pierre piet pieter piotr priya rafael rahul raj ricardo
richard robert roberto rosa sabine sandra sanjay sara sarah sergio silvia simon sofia sophie stefan
stefano stephen steven susan susanne sven teresa thomas tomasz ursula ute uwe willem william
wolfgang
александр алексей андрей анна владимир дмитрий елена иван ирина мария михаил наталья ольга сергей
"""
GIVEN_NAMES = frozenset(_NAMES.split())
