from esfair.cli import main

main()
