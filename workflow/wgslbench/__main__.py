from wgslbench.cli import main

main()
