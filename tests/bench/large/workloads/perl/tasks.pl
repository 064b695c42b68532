# Runs every task once for each line "lap" of its input, and prints their answers.
use v5.36;
use JSON::PP;
use List::Util qw(min sum);
use Math::BigInt lib => 'Calc';

my $seed;
my @syllables = qw(ka lo mi ren tu sha vo ex in qua dor pel);

sub random ($limit) {
    $seed = ($seed * 1103515245 + 12345) % 2147483648;
    return ($seed >> 8) % $limit;
}

sub word () {
    return join '', map { $syllables[random(scalar @syllables)] } 0 .. random(3);
}

sub checksum ($text) {
    return length($text) . ':' . unpack '%32N*', $text;
}

sub access_log () {
    my (%bytes, %statuses);
    my @lines = map {
        sprintf '10.0.%d.%d - - [01/Jan/2024:%02d:%02d:00] "GET /%s/%s.html?id=%d HTTP/1.1" %d %d', random(4), random(250),
            random(24), random(60), word(), word(), $_, (200, 200, 304, 404)[random(4)], random(50000)
    } 1 .. 15000;
    for (@lines) {
        my ($host, $hour, $path, $status, $size) = /^(\S+) \S+ \S+ \[[^:]+:(\d\d)[^\]]*\] "\w+ (\S+) [^"]*" (\d+) (\d+)$/
            or die "cannot parse $_";
        $path =~ s/\?.*//;
        $bytes{(split m{/}, $path)[1]} += $size;
        $statuses{$status}{$hour}++;
    }
    my @top = (sort { $bytes{$b} <=> $bytes{$a} or $a cmp $b } keys %bytes)[0 .. 4];
    return "@top " . sum(values $statuses{404}->%*);
}

sub json_round_trip () {
    my $json = JSON::PP->new->canonical;
    my @orders = map { {id => $_, price => random(9999) / 4, tags => [word(), word()], buyer => {name => word()}} } 1 .. 1100;
    return checksum($json->encode($json->decode($json->encode(\@orders))));
}

sub form_letters () {
    my $template = 'Dear {name}, your order of {count} {item} left {town} today. ' x 4;
    my $letters = '';
    for (1 .. 4500) {
        my %fields = (name => ucfirst word(), count => random(20), item => word(), town => uc word());
        my $letter = $template =~ s/\{(\w+)\}/$fields{$1}/gr;
        $letter =~ tr/ //s;
        $letters .= $letter =~ s/(.{1,72})(?: |$)/$1\n/gr;
    }
    return checksum($letters);
}

package Tree {
    sub new ($class, $key) {
        return bless {key => $key}, $class;
    }

    sub insert ($self, $key) {
        my $side = $key lt $self->{key} ? 'left' : 'right';
        return $self->{$side} ? $self->{$side}->insert($key) : ($self->{$side} = Tree->new($key));
    }

    sub visit ($self, $visitor) {
        $self->{left}->visit($visitor) if $self->{left};
        $visitor->($self->{key});
        $self->{right}->visit($visitor) if $self->{right};
    }
}

sub objects () {
    my ($tree, $keys) = (Tree->new('m'), '');
    $tree->insert(word() . random(1000)) for 1 .. 12000;
    $tree->visit(sub ($key) { $keys .= $key });
    return checksum($keys);
}

sub edit_distances () {
    my $total = 0;
    for (1 .. 1800) {
        my ($from, $to) = map { [split //, word() . word() . word()] } 1, 2;
        my @previous = 0 .. @$to;
        for my $i (1 .. @$from) {
            my @row = ($i);
            push @row, min($previous[$_] + 1, $row[-1] + 1, $previous[$_ - 1] + ($from->[$i - 1] ne $to->[$_ - 1]))
                for 1 .. @$to;
            @previous = @row;
        }
        $total += $previous[-1];
    }
    return $total;
}

sub big_numbers () {
    my $number = Math::BigInt->new(1);
    $number = $number * (random(100000) + 2) + $_ for 1 .. 1000;
    return checksum($number->bdiv(Math::BigInt->new(7)->bpow(900))->bstr);
}

$| = 1;
while ((<STDIN> // '') eq "lap\n") {
    $seed = 1;
    say $_->() for \&access_log, \&json_round_trip, \&form_letters, \&objects, \&edit_distances, \&big_numbers;
    say 'end';
}
