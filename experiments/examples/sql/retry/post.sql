-- A retry has the same transaction_number and the same random values.
\set account random(1, 50)
\set amount random(1, 10000)
BEGIN;
INSERT INTO posting (request_id, account_no, amount_minor) VALUES (:transaction_number, :account, :amount);
UPDATE account SET balance_minor = balance_minor + :amount WHERE account_no = :account;
COMMIT;
