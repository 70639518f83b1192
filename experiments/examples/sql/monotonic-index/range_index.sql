-- The old numbers are spread evenly, but each new one is the greatest so far.
CREATE UNIQUE INDEX voucher_by_number ON voucher (voucher_no ASC)
    SPLIT AT VALUES ((100), (200), (300), (400), (500), (600), (700));
