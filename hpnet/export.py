"""`python -m hpnet.export`"""

from hpnet.cli.export import main

if __name__ == "__main__":
    main()
