from halu.cli import main

main()
