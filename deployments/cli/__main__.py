from prefect_synth.deployments.cli import main

main()
