-- All accounts of a branch have one hash code, and so one tablet.
CREATE TABLE account (
    branch_code   int,
    account_no    int,
    balance_minor bigint NOT NULL,
    PRIMARY KEY (branch_code HASH, account_no ASC)
) SPLIT INTO 8 TABLETS;
