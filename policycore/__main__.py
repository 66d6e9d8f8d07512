from policycore.cli.main import run

raise SystemExit(run())
