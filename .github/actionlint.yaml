paths:
  .github/workflows/*.yml:
    ignore:
      # GitHub sets these in a reusable workflow; actionlint does not know them yet.
      - 'property "workflow_(sha|repository)" is not defined'
