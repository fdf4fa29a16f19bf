# How every benchmark prints a list of numbers.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

# With two decimal places, or three below 0.1.
def figure:
    (if . != 0 and fabs < 0.1 then 3 else 2 end) as $places
    | (fabs * pow(10; $places) | round | tostring) as $digits
    | (("0" * ($places + 1 - ($digits | length)) // "") + $digits) as $digits
    | (if . < 0 then "-" else "" end) + $digits[:-$places] + "." + $digits[-$places:];

def spread: "\(median | figure) (\(min | figure) to \(max | figure))";

def meets($target):
    ($target | capture("^(?<side>at least|at most|over|under) (?<bound>[0-9.]+)(, or near)?$") // error("bad target"))
        as {$side, $bound}
    | ($bound | tonumber) as $bound
    | {"at least": (. >= $bound), "at most": (. <= $bound), over: (. > $bound), under: (. < $bound)}[$side];

def padded($width): . + " " * ([$width - length, 1] | max);

def verdict($target):
    if median | meets($target) then "met"
    elif ($target | endswith("or near")) and any(meets($target)) then "within the spread"
    else "MISSED" end;

# $target is empty, or as in "at least 0.9". The median is held to it; with ", or near", some round.
def row($title; $target):
    "  " + ($title | padded(40)) +
    if $target == "" then spread
    else (spread | padded(30)) + "target \($target): " + verdict($target)
    end;
