"""`python -m hpnet.revalue`"""

from hpnet.cli.revalue import main

if __name__ == "__main__":
    main()
