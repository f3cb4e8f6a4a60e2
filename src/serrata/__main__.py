"""`python -m serrata`."""

from serrata.cli.app import app

if __name__ == "__main__":
    app(prog_name="serrata")
