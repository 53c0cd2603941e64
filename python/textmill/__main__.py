from textmill.cli import main

main()
