from jetview.cli import main

main()
