from embaudit_cli.app import main

main()
