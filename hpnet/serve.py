"""`python -m hpnet.serve`"""

from hpnet.cli.serve import main

if __name__ == "__main__":
    main()
