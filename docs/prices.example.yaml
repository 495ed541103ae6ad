# Prices per million tokens, for parley-query --prices-file. See reference/prices.md.
#
# The models and the figures are made up: they price the conversations of
# `parley up --demo`. Take real ones from your provider's price list or your contract.
prices:
  - {model: "example-*", in: 3, out: 15, cacheRead: 0.30, cacheWrite: 3.75}

  # A more specific name wins over a pattern.
  - {model: example-small, in: 1, out: 5, cacheRead: 0.10, cacheWrite: 1.25}

  # A change of price: earlier calls keep the entry above.
  - {model: example-small, from: 2026-06-01, in: 0.80, out: 4, cacheRead: 0.08, cacheWrite: 1}

  # A call whose prompt has more than 200,000 tokens, cached ones included,
  # pays the tier's rates for all its tokens.
  - model: example-large
    in: 3
    out: 15
    cacheRead: 0.30
    cacheWrite: 3.75
    tiers:
      - {above: 200000, in: 6, out: 22.50, cacheRead: 0.60, cacheWrite: 7.50}

  # Kiro reports credits and no tokens. Give the price of one credit:
  # - {model: kiro, credit: 0.05}
