from botcmds.cli import main

main()
