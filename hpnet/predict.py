"""`python -m hpnet.predict`"""

from hpnet.cli.predict import main

if __name__ == "__main__":
    main()
