"""`python -m hpnet.fit`"""

from hpnet.cli.fit import main

if __name__ == "__main__":
    main()
