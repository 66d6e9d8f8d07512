from policycore.cli.main import main

raise SystemExit(main())
