# US dollars an hour for one device. Add an entry instead of editing one: the newest of each device is used.
# A device that is not listed has no cost, until `--price` or a reader of the site gives it one.
prices:
  - device: h100
    usd_per_hour: 2.60
    date: 2026-11-07
    source: Nodus's list price for an H100 SXM, quoted in its article on vLLM and SGLang
  - device: h200
    usd_per_hour: 3.593
    date: 2026-11-07
    source: Nodus's list price for an H200 SXM, quoted in its article on vLLM and SGLang
  # From data/snapshots/2026-08-22.json of github.com/adriannutiu/gpu-rental-prices. RunPod's Community Cloud is taken
  # where it has the card, because its H100 ($2.69) and H200 ($3.59) cost about the same as the two above.
  - device: a100
    usd_per_hour: 1.39
    date: 2026-08-22
    source: &community RunPod's Community Cloud, as recorded by gpurentalprices.com (CC BY 4.0)
  - {device: h100-pcie, usd_per_hour: 1.99, date: 2026-08-22, source: *community}
  - {device: b200, usd_per_hour: 5.98, date: 2026-08-22, source: *community}
  - {device: b300, usd_per_hour: 6.94, date: 2026-08-22, source: *community}
  - {device: l40s, usd_per_hour: 0.79, date: 2026-08-22, source: *community}
  - {device: rtx3090, usd_per_hour: 0.22, date: 2026-08-22, source: *community}
  - {device: rtx4090, usd_per_hour: 0.34, date: 2026-08-22, source: *community}
  - {device: rtx5090, usd_per_hour: 0.69, date: 2026-08-22, source: *community}
  - {device: rtxpro6000, usd_per_hour: 1.69, date: 2026-08-22, source: *community}
  - device: l4
    usd_per_hour: 0.49
    date: 2026-08-22
    source: &secure RunPod's dearer Secure Cloud, as recorded by gpurentalprices.com (CC BY 4.0)
  - {device: mi300x, usd_per_hour: 2.39, date: 2026-08-22, source: *secure}
  - device: mi355x
    usd_per_hour: 2.59
    date: 2026-08-22
    source: Vultr's spot price in a machine of eight, which can be interrupted, as recorded by gpurentalprices.com (CC BY 4.0)
