from afterwrite_cli.main import main

main()
