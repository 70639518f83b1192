\set amount random(1, 10000)
INSERT INTO voucher (voucher_no, amount_minor) VALUES (800 + :transaction_number, :amount);
