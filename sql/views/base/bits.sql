create or replace view bits as
select (1 << unnest(range(24)))::integer as bit_value;

comment on view bits is 'One row per bit that a mask can have.';
comment on column bits.bit_value is '2 to the power of the bit.';
