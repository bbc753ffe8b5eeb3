-- The landscapes that there is something to draw of.
select * from chosen
order by place;
