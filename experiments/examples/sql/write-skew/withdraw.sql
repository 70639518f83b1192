-- Two withdrawals from different accounts of one customer write different rows, so both can commit.
\set customer random(1, 20)
\set is_savings random(0, 1)
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT sum(balance_minor) AS total FROM account WHERE customer_id = :customer \gset
\if :total >= 6000 and :is_savings
    UPDATE account SET balance_minor = balance_minor - 6000 WHERE customer_id = :customer AND kind = 'savings';
\elif :total >= 6000
    UPDATE account SET balance_minor = balance_minor - 6000 WHERE customer_id = :customer AND kind = 'current';
\endif
COMMIT;
