from jobdri_tasks.cli.main import main

main(prog_name="jobdri")
