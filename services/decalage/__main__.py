from decalage.cli import main

main()
