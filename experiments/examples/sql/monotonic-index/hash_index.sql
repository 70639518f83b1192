CREATE UNIQUE INDEX voucher_by_number ON voucher (voucher_no HASH) SPLIT INTO 8 TABLETS;
