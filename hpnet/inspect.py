"""`python -m hpnet.inspect`"""

from hpnet.cli.inspect import main

if __name__ == "__main__":
    main()
