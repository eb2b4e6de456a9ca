from bench_server.cli.main import main

main()
