// Package roster tells a replica who else is alive, which definition of each
// job the cluster follows, and whose turn it is to claim it.
//
// Ranking only spreads the work: safety never depends on it. What safety does
// take from here is the end of healing. After the store loses data a replica
// is not ready until every replica has put back what it knows, or has been
// given up on, in which case the firings that it may have run are in doubt.
package roster
