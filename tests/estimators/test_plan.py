from hpnet.estimators.plan import as_candidate


def test_an_entrys_own_choice_overrides_its_presets():
    assert as_candidate("kriged_boosting").kriging
    assert as_candidate({"name": "kriged_boosting", "kriging": False}).kriging is False
