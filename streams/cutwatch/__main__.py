from cutwatch.cli import main

main()
