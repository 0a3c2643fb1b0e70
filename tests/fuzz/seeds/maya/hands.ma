//Maya ASCII 2024 scene
file -r "other.ma";
createNode transform -s -n "l";
createNode transform -n "ns:r";
createNode joint -n "hand" -p "l";
	setAttr ".notes" -type "string" ("a\";" + "//"); /* comment */
createNode joint -n "hand" -p "|ns:r";
createNode animCurveTA -n "curve";
parent -s -nc -r -add "|l|hand" "ns:r";
connectAttr -l on "|l|hand.t" "ns:r|hand.t" -na;
connectAttr "curve.o" "l.rx";
connectAttr "|l|hand.msg" "l.child";
connectAttr ":time1.o" "curve.i";
// End of hands.ma
