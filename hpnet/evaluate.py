"""`python -m hpnet.evaluate`"""

from hpnet.cli.evaluate import main

if __name__ == "__main__":
    main()
