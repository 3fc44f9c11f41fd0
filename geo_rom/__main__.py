"""`python -m geo_rom` is the `geo-rom` command."""

from geo_rom.cli import main

if __name__ == "__main__":
    main()
