# Prints commands whose replies are fixed, and that leave the server empty.
BEGIN {
    print "LLEN mylist\nFLUSHALL"
    for (i = 0; i < 40; i++) {
        printf "SET k%d v%d\nGET k%d\nINCR n%d\nMSET a%d %d b%d %d\n", i % 17, i, i % 13, i % 7, i, i, i % 5, i
        printf "HSET h f%d %d\nSADD s m%d\nZADD z %d m%d\n", i % 23, i, i % 29, i * 7 % 31, i % 19
        printf "LPUSH l %d\nLRANGE l 0 9\n", i
    }
    print "RPOP l\nZPOPMIN z\nDEBUG DIGEST\nINFO errorstats\nFLUSHALL"
}
