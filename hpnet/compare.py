"""`python -m hpnet.compare`"""

from hpnet.cli.compare import main

if __name__ == "__main__":
    main()
