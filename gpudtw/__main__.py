from gpudtw.cli import main

main()
