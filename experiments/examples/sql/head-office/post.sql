\set account random(1, 1000)
\set branch CASE WHEN :account <= 400 THEN 0 ELSE 1 + :account % 249 END
UPDATE account SET balance_minor = balance_minor + 100 WHERE branch_code = :branch AND account_no = :account;
