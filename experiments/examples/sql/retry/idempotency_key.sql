-- The retry of a request that has committed now fails with 23505, and changes nothing.
CREATE UNIQUE INDEX posting_by_request ON posting (request_id HASH);
