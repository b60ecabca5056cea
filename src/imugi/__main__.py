"""`python -m imugi` is the `imugi` command."""

from imugi.cli.main import main

main()
