-- The lines that a mistaken link brought are removed by their customer. It is empty in earlier rows.
ALTER TABLE invoice_items ADD COLUMN customer TEXT NOT NULL DEFAULT '';
