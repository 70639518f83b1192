CREATE TABLE voucher (
    voucher_id   uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    voucher_no   bigint NOT NULL,
    amount_minor bigint NOT NULL
) SPLIT INTO 8 TABLETS;
INSERT INTO voucher (voucher_no, amount_minor) SELECT number, 100 FROM generate_series(1, 800) AS number;
