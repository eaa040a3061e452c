g3 1 1 0	# minimise a + b on the unit disc
 2 1 1 0 0
 1 0
 0 0
 2 0 0
 0 0 0 1
 0 0 0 0 0
 2 2
 0 0
 0 0 0 0 0
C0
o0
o5
v0
n2
o5
v1
n2
O0 0
n0
r
1 1
b
3
3
k1
1
J0 2
0 0
1 0
G0 2
0 1
1 1
