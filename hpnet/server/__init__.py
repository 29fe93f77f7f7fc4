"""The web page and the API of `hpnet serve`."""
