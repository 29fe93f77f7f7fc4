"""`python -m hpnet.demo`"""

from hpnet.cli.demo import main

if __name__ == "__main__":
    main()
