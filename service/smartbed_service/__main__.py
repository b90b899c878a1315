"""`python -m smartbed_service` is the `smartbed` command."""

from smartbed_service.cli.main import main

if __name__ == "__main__":
    main()
