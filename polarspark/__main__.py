from polarspark.cli import main

raise SystemExit(main())
