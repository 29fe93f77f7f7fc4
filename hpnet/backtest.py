"""`python -m hpnet.backtest`"""

from hpnet.cli.backtest import main

if __name__ == "__main__":
    main()
